package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
)

// attended is whether there is somebody to ask.
func attended() bool { return isTerminal(os.Stdin) }

func (a *app) confirm(ctx context.Context, question string) error {
	if a.yes {
		return nil
	}
	if !attended() {
		return errors.New("nothing was changed; there is no terminal to ask on, so confirm with --yes")
	}
	fmt.Fprint(a.stderr, question, " [y/N] ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case word := <-answer:
		if word == "y" || word == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("nothing was changed")
}
