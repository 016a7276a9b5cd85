package web

import (
	"maps"
	"net/url"
	"strconv"
	"strings"
)

// listing is the part of a long list that a page's query asks for.
type listing struct {
	// First and Last count from 1, of the Total that match.
	First, Last, Total int
	// Previous and Next are links, or empty.
	Previous, Next string
	Search         string
}

// listPage returns one page of the items whose text has the query's q in it.
func listPage[T any](items []T, query url.Values, size int, text func(T) string) ([]T, listing) {
	l := listing{Search: strings.TrimSpace(query.Get("q"))}
	if search := strings.ToLower(l.Search); search != "" {
		all := items
		items = nil
		for _, item := range all {
			if strings.Contains(strings.ToLower(text(item)), search) {
				items = append(items, item)
			}
		}
	}
	pages := max(1, (len(items)+size-1)/size)
	page, _ := strconv.Atoi(query.Get("page")) // what is not a number is the first
	page = min(max(page, 1), pages)
	l.First, l.Last, l.Total = (page-1)*size+1, min(page*size, len(items)), len(items)
	if page > 1 {
		l.Previous = queryWith(query, "page", strconv.Itoa(page-1))
	}
	if page < pages {
		l.Next = queryWith(query, "page", strconv.Itoa(page+1))
	}
	return items[l.First-1 : l.Last], l
}

// queryWith links to the same page with one parameter changed, and otherwise from the top of its list.
func queryWith(query url.Values, key, value string) string {
	changed := url.Values{}
	maps.Copy(changed, query)
	changed.Del("page")
	changed.Set(key, value)
	return "?" + changed.Encode()
}
