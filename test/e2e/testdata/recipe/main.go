// This manager says what its project's build and deploy steps have given it.
package main

import (
	"fmt"
	"log"
	"os"
	"time"
)

var version, commit string

func main() {
	fmt.Println("given:", version, commit, os.Args[1:], os.Getenv("REGION"))
	if name := os.Getenv("READ"); name != "" {
		_, err := os.ReadFile(name)
		log.Fatal(err)
	}
	time.Sleep(time.Hour)
}
