//go:build libraries

package specs

import (
	"testing"

	. "github.com/onsi/ginkgo"
	. "github.com/onsi/gomega"
)

func TestShop(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Shop Suite")
}

var _ = Describe("Cart", func() {
	It("starts empty", func() {})
	Context("with tea", func() {
		It("adds up", func() { Expect(3).To(Equal(4)) })
	})
	It("finds the first item", func() { panic("no items") })
	Context("when closed", func() {
		BeforeEach(func() { Fail("the till is locked") })
		It("refuses items", func() {})
	})
})
