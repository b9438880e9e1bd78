package worker

import (
	"testing"
	"time"
)

func drain() { panic("the queue is closed") }

func TestDrain(t *testing.T) {
	go drain()
	time.Sleep(time.Second)
}
