package flaky

import (
	"os"
	"testing"
)

func TestWarmsUp(t *testing.T) {
	if os.Mkdir("warm", 0o700) == nil {
		t.Fatal("the cache is cold")
	}
}

func TestNeverWorks(t *testing.T) { t.Fatal("out of stock") }
