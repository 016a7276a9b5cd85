package web

import (
	"context"
	"time"

	"github.com/coder/websocket"
)

// socketPatience is how long a browser has to take a message or answer a ping, and the time between a console's pings.
const socketPatience = 20 * time.Second

// sendMessage closes the socket of a viewer who is too slow.
func sendMessage(ctx context.Context, socket *websocket.Conn, as websocket.MessageType, message []byte) error {
	ctx, cancel := context.WithTimeout(ctx, socketPatience)
	defer cancel()
	return socket.Write(ctx, as, message)
}
