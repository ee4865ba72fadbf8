description: A Go program, which is static and asks no C library for the time, and its map order.
clock: 2020-01-01T00:00:00Z
random_seed: 1
files:
  main.go: |
    package main

    import "time"

    func main() {
    	time.Sleep(time.Hour)
    	println(time.Now().UTC().Format(time.RFC3339Nano))
    	for name := range map[string]int{"ant": 1, "bee": 2, "cat": 3, "dog": 4, "eel": 5} {
    		println(name)
    	}
    }
setup:
  - go build -ldflags=-w -o main main.go
script: ./main
