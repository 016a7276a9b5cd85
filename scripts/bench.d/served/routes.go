package served

import (
	"strings"
	"time"
)

// Timing is a route's median time.
type Timing struct {
	Route string
	Took  time.Duration
}

// SEAT stands for the API's path to a student's seat, PAGE for that of its page, and LAB for the name of their lab.
var (
	studentRoutes = []string{"/", "PAGE", "PAGE/machines/main/screen", "PAGE/machines/main/serial", "/api/me", "SEAT", "SEAT/events"}
	adminRoutes   = []string{
		"/labs", "/labs/LAB", "/admin", "/admin/reports", "/api/labs/LAB", "/api/labs/LAB/events", "/api/admin/hosts", "/api/admin/problems",
		"/api/admin/queue", "/api/admin/week", "/api/admin/report", "/metrics", "/healthz", "/openapi.json",
	}
)

// TimeRoutes times each page and each read of the API, and then a booking by each of the bookers.
func TimeRoutes(student, admin *Browser, bookers []*Browser) (timings []Timing, err error) {
	names := strings.NewReplacer("SEAT", student.Path, "PAGE", strings.TrimPrefix(student.Path, "/api"), "LAB", student.lab)
	for i, route := range append(studentRoutes, adminRoutes...) {
		who, times := student, Samples{}
		if i >= len(studentRoutes) {
			who = admin
		}
		for began := time.Now(); times.Len() < 3 || times.Len() < 30 && time.Since(began) < time.Second; {
			if err := times.Time(func() error { _, err := who.Do("GET", names.Replace(route), ""); return err }); err != nil {
				return nil, err
			}
		}
		timings = append(timings, Timing{"GET " + route, times.At(.5)})
	}
	if len(bookers) == 0 {
		return timings, nil
	}
	var books, cancels Samples
	// One seat may ask only so often.
	for _, student := range bookers {
		var id int64
		if err := books.Time(func() (err error) { id, err = student.Book(0); return err }); err != nil {
			return nil, err
		}
		if err := cancels.Time(func() error { return student.cancel(id) }); err != nil {
			return nil, err
		}
	}
	return append(timings, Timing{"POST SEAT/bookings", books.At(.5)}, Timing{"DELETE SEAT/bookings/ID", cancels.At(.5)}), nil
}
