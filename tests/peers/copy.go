// Command copy copies a file by way of a temporary one: copy FROM TO.
package main

import (
	"io"
	"log"
	"os"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	bytes, err := os.ReadFile(os.Args[1])
	check(err)
	temporary, err := os.CreateTemp("", "copy")
	check(err)
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(bytes)
	check(err)
	_, err = temporary.Seek(0, io.SeekStart)
	check(err)
	target, err := os.Create(os.Args[2])
	check(err)
	_, err = io.Copy(target, temporary)
	check(err)
}
