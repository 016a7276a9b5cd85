package inventory

// Way is how a guest's memory and disk travel between two hosts.
type Way string

// The ways.
const (
	Direct  Way = "direct" // in clear, on a network that the admin trusts
	OverTLS Way = "tls"    // QEMU's own
	OverSSH Way = "ssh"    // through the controller
)

// Route is the way from one host to another.
type Route struct {
	Way Way `json:"way"`
	// Address is the destination's migration address, if it is to be used.
	Address string `json:"address,omitempty"`
}
