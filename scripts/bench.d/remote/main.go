// Command remote is the helper of scripts/bench-remote.
//
//	remote delay ROUND-TRIP ADDRESS   joins its standard streams to ADDRESS, late, as a ProxyCommand
//	remote stage URI FILE SHA256      copies FILE into the host's pool, as apply does an image
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"vclab/hypervisor"
	"vclab/inventory"
)

func main() {
	err := errors.New("usage: remote delay ROUND-TRIP ADDRESS | stage URI FILE SHA256")
	switch args := os.Args[1:]; {
	case len(args) == 3 && args[0] == "delay":
		err = delay(args[1], args[2])
	case len(args) == 4 && args[0] == "stage":
		err = stage(args[1], args[2], args[3])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "remote:", err)
		os.Exit(1)
	}
}

func delay(roundTrip, address string) error {
	wait, err := time.ParseDuration(roundTrip)
	if err != nil {
		return err
	}
	time.Sleep(wait) // TCP's handshake
	c, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	// The process ends with either direction.
	ended := make(chan error)
	go func() { ended <- copyLate(c, os.Stdin, wait/2) }()
	go func() { ended <- copyLate(os.Stdout, c, wait/2) }()
	return <-ended
}

// copyLate holds each piece back without holding up the next, as a long wire does.
func copyLate(to io.Writer, from io.Reader, by time.Duration) error {
	type piece struct {
		data []byte
		due  time.Time
	}
	const pieces = 512
	wire, spare := make(chan piece, pieces), make(chan []byte, pieces)
	for range pieces {
		spare <- make([]byte, 64<<10)
	}
	go func() {
		defer close(wire)
		for buffer := range spare {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			wire <- piece{buffer[:n], time.Now().Add(by)}
		}
	}()
	for p := range wire {
		time.Sleep(time.Until(p.due))
		if _, err := to.Write(p.data); err != nil {
			return err
		}
		spare <- p.data[:cap(p.data)]
	}
	return nil
}

func stage(uri, path, digest string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	h := hypervisor.New(hypervisor.Config{Name: "h1", URI: uri, Deadline: time.Minute})
	defer h.Close()
	return h.Stage(context.Background(), hypervisor.File{
		Volume: "upload", Mark: "upload.verified", Size: inventory.Bytes(info.Size()), SHA256: digest,
		Open: func() (io.ReadCloser, error) { return os.Open(path) },
	}, nil)
}
