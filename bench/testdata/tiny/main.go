// Tiny stands in for a manager where only the reloading matters: it compiles in a moment.
package main

import (
	"fmt"
	"time"
)

func main() {
	fmt.Println("save 0 runs")
	time.Sleep(time.Hour)
}
