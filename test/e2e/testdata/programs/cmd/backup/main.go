// The backup runs as a Job.
package main

import "fmt"

func main() { fmt.Println("backup one") }
