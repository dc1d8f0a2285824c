// The agent runs on each node, and beside the controller.
package main

import (
	"log"
	"os"
	"time"
)

func main() {
	log.Print("agent one ", os.Args[1:])
	time.Sleep(24 * time.Hour)
}
