package exits

import (
	"log"
	"testing"
)

func TestMain(m *testing.M) {
	log.SetFlags(0)
	log.Fatal("no database")
}
