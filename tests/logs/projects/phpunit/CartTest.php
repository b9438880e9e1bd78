<?php
namespace Shop;

class CartTest extends \PHPUnit\Framework\TestCase
{
    public function testAddsUp(): void
    {
        $this->assertSame(4, 1 + 2);
    }

    public function testChecksOut(): void
    {
        throw new \RuntimeException('checkout failed', 0, new \RangeException('no such tax band: 7'));
    }

    /** @dataProvider currencies */
    public function testTakes(string $currency): void
    {
        $this->assertEquals('EUR', $currency);
    }

    public static function currencies(): array
    {
        return [['EUR'], ['USD'], 'pounds' => ['GBP']];
    }

    public function testNothing(): void
    {
    }
}
