package hangs

import (
	"testing"
	"time"
)

func TestWaits(t *testing.T) { time.Sleep(time.Minute) }
