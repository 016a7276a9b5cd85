package calendar

// MaxFileSize is the most bytes that a calendar file may have.
const MaxFileSize = 64 << 20

// These limits are far above real use. docs/limits.md states them.
const (
	maxSessions = 100_000
	maxDays     = 31 // of one session
	firstYear   = 1970
	lastYear    = 2199

	maxComponents = 200_000
	maxLines      = 2_000_000 // that bear on times and titles
	maxNesting    = 8
	maxParamBytes = 512
	maxRuleBytes  = 1024

	// maxWork bounds the time that a timetable takes. A day searched costs 1.
	maxWork        = 20_000_000
	occurrenceCost = 20
	zoneCost       = 10_000
)
