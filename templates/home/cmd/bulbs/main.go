// Bulbs runs the simulated bulb service by itself, so that it outlives the manager.
package main

import (
	"flag"
	"log"
	"net/http"

	"example.com/home/internal/bulb"
)

func main() {
	address := flag.String("listen", "127.0.0.1:8090", "address to serve on")
	flag.Parse()
	log.Printf("Serving http://%s/bulbs/", *address)
	log.Fatal(http.ListenAndServe(*address, bulb.NewSimulator()))
}
