// Target is a program to debug. Files in its working directory steer it, and it ends with its debugger.
package main

import (
	"fmt"
	"os"
	"time"
)

var version string

func main() {
	fmt.Println("start", version) // start
	for n, parent := 0, os.Getppid(); os.Getppid() == parent && parent != 1; n++ {
		tick(n)
		if os.Remove("visit") == nil {
			visit()
		}
		if os.Remove("panic") == nil {
			panic("asked to") // panic
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func tick(n int) {
	line := fmt.Sprint("tick ", version, " ", n) // tick
	fmt.Println(line)                            // print
}

func visit() {
	fmt.Println("visit", version) // visit
}
