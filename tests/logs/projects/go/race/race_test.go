package race

import (
	"testing"
	"time"
)

var stock int

func restock() { stock = 5 }

func count() int { return stock }

func TestStock(t *testing.T) {
	go restock()
	time.Sleep(50 * time.Millisecond)
	t.Log(count())
}
