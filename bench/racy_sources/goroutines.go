// Workers that take from one channel and hash what they took, and a map's order.
package main

import (
	"crypto/sha256"
	"fmt"
	"sync"
)

func main() {
	tasks := make(chan int)
	done := map[int]int{}
	var lock sync.Mutex
	var workers sync.WaitGroup
	for worker := 0; worker < 8; worker++ {
		workers.Add(1)
		go func(worker int) {
			defer workers.Done()
			for task := range tasks {
				sum := sha256.Sum256(make([]byte, 200_000+task))
				fmt.Printf("worker %d: %x\n", worker, sum[:4])
				lock.Lock()
				done[worker]++
				lock.Unlock()
			}
		}(worker)
	}
	for task := 0; task < 64; task++ {
		tasks <- task
	}
	close(tasks)
	workers.Wait()
	for worker, count := range done {
		fmt.Println(worker, count)
	}
}
