package chart_test

import (
	"html/template"
	"regexp"
	"strings"
	"testing"
	"time"

	"vclab/internal/chart"
)

func holds(t *testing.T, drawn template.HTML, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(string(drawn), want) {
			t.Errorf("no %s in %s", want, drawn)
		}
	}
}

func TestBarsStackAndEscape(t *testing.T) {
	drawn := chart.Bars{
		Title: "<b>", Y: chart.Axis{Unit: "<b>"}, Keys: []chart.Key{{Name: "<b>"}, {Tone: chart.Red}},
		Bars: []chart.Bar{{Label: "<b>", Note: "<b>", Values: []float64{3, 1}}},
	}.HTML()
	holds(t, drawn, `"tone0" x="45.000%" width="10.000%" y="25.00%" height="75.00%"`, `"tone2" x="45.000%" width="10.000%" y="0.00%" height="25.00%"`)
	if strings.Contains(string(drawn), "<b>") {
		t.Errorf("markup got through: %s", drawn)
	}
}

func TestLoadMayRiseAboveCapacity(t *testing.T) {
	points := []chart.Point{{X: 10, Y: 50}, {X: 15, Y: 200}}
	drawn := chart.Lines{From: 10, To: 20, Capacity: 100, Series: []chart.Series{{Points: points, Step: true}, {Points: points}, {}}}.HTML()
	holds(t, drawn, `d="M0.00 75.00H50.00V0.00H100"`, `d="M0.00 75.00L50.00 0.00"`, `"capacity" x2="100%" y1="50.00%" y2="50.00%"`)
}

func TestAxisIsRound(t *testing.T) {
	labels := regexp.MustCompile(`class="y"[^>]*>([^<]*)`)
	for _, c := range []struct {
		highest float64
		whole   bool
		want    string
	}{
		{0, true, "0 1"}, {2, true, "0 1 2"}, {9, true, "0 5 10"}, {42, true, "0 20 40 60"},
		{100, false, "0 25 50 75 100"}, {0.35, false, "0 0.1 0.2 0.3 0.4"},
	} {
		var got []string
		for _, m := range labels.FindAllStringSubmatch(string(chart.Lines{Y: chart.Axis{Whole: c.whole}, Capacity: c.highest}.HTML()), -1) {
			got = append(got, m[1])
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("up to %v: got %v, want %s", c.highest, got, c.want)
		}
	}
}

func TestTimeTicksSuitThePeriod(t *testing.T) {
	from := time.Date(2027, 1, 11, 0, 0, 0, 0, time.UTC)
	for length, want := range map[time.Duration]string{
		2 * time.Hour:       "00:00,00:30,01:00,01:30,02:00",
		7 * 24 * time.Hour:  "Mon 11,Wed 13,Fri 15,Sun 17",
		98 * 24 * time.Hour: "11 Jan,1 Feb,22 Feb,15 Mar,5 Apr",
	} {
		var got []string
		for _, tick := range chart.TimeTicks(from, from.Add(length)) {
			got = append(got, tick.Label)
		}
		if strings.Join(got, ",") != want {
			t.Errorf("%v: got %v, want %s", length, got, want)
		}
	}
}
