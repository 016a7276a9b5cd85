// Package search packs items of several dimensions into bins of mixed sizes: as
// many items as it can, and then into as few bins as it can. It is pure.
package search

// Problem is a packing problem with side constraints.
type Problem struct {
	Bins  []Bin
	Kinds []Kind
	// Setups are sizes that a bin pays once if it holds any kind that names them.
	Setups [][]int64
	Quotas []Quota
	// Fewest asks for as few bins as possible. Otherwise the search ends as soon as every item has one.
	Fewest bool
	// Accept, if set, has the last word on a bin, given how many of each kind are in
	// it. It must accept any part of what it accepts. It is slow, and no bound uses it.
	Accept func(bin int, counts []int) bool
}

// Bin is a place for items.
type Bin struct {
	// Room is what is left in each dimension. It is not negative.
	Room []int64
	// Open bins are in use already: they count as used whatever goes into them.
	Open bool
	// Paid lists the Setups that it has already.
	Paid []int
}

// Kind is a number of identical items.
type Kind struct {
	Size  []int64
	Count int
	// Allowed says which bins may hold it; nil stands for all.
	Allowed []bool
	Setups  []int
	// Conflicts lists the other kinds with which it may not share a bin. Both sides list each other.
	Conflicts []int
	// Needs must each be met in any bin that holds it.
	Needs []Need
}

// Need is met in a bin that holds any of Kinds, or for which Met is true. Met may be nil.
type Need struct {
	Kinds []int
	Met   []bool
}

// Quota limits how many items of some kinds go into some bins, taken together.
type Quota struct {
	Kinds, Bins []int
	Max         int
}

// Budget bounds a search. It ends at whichever comes first, or at its bound.
type Budget struct {
	// Steps counts work, in units of about a nanosecond each on a present-day processor.
	Steps int64
	// Stop may be nil. It is called about once a millisecond.
	Stop func() bool
}

// Solution is a feasible packing of some or all of the items.
type Solution struct {
	// Bins has, for each kind, the bin of each of its items, or -1 for one that is left out.
	Bins [][]int
	// Used counts the bins that are open or hold an item. LowerBound is the fewest
	// that could hold as many items as this does.
	Used, LowerBound int
	// Optimal is whether it is proven that nothing is better.
	Optimal bool
}
