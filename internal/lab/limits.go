package lab

import (
	"time"

	"vclab/inventory"
)

// MaxUserData is the most user_data that a lab may have.
const MaxUserData = 256 * inventory.KiB

// These limits are far above real use. docs/limits.md states them.
const (
	maxFileSize = 4 * inventory.MiB
	maxNesting  = 16
	maxKeyBytes = 512
	maxFaults   = 20 // reported for one lab, or for the file

	maxHosts  = 10_000
	maxImages = 1_000
	maxLabs   = 2_000

	// MaxSeats is of one lab.
	MaxSeats     = 20_000
	maxSiteSeats = 500_000
	maxSeatName  = 128
	maxMachines  = 64
	maxNetworks  = 64
	maxNICs      = 16
	maxPrefixes  = 256
	maxLabels    = 64
	maxBridges   = 256
	maxText      = 4096

	maxCPUs       = 1024
	maxHostCPUs   = 1 << 16
	maxOvercommit = 100
	maxWatts      = 100_000
	minMemory     = 16 * inventory.MiB
	maxMemory     = 4 * inventory.TiB
	maxDisk       = 64 * inventory.TiB
	maxHostBytes  = 16384 * inventory.TiB

	minBandwidth inventory.BitRate = 8e3
	maxBandwidth inventory.BitRate = 10e12

	maxHostMoves      = 16
	maxRebalanceMoves = 10_000

	maxTimeout  = 24 * time.Hour
	maxCooldown = 365 * 24 * time.Hour
)
