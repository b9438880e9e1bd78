package shop;

import org.testng.Assert;
import org.testng.annotations.Test;

public class StockTest {
    @Test
    public void counts() {
        Assert.assertEquals(3, 4);
    }
}
