using Microsoft.VisualStudio.TestPlatform.ObjectModel;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging;

namespace Shop;

static class CartTests
{
    public static void IsEmptyAtFirst() { }
    public static void HasVat() => _ = new Dictionary<string, int>()["vat"];
    public static void ChecksOut() => Task.Run(() => int.Parse("seven")).Wait();
}

// Stands in for a test framework, so that the SDK alone can run the tests.
[FileExtension(".dll"), DefaultExecutorUri(Id), ExtensionUri(Id)]
public class Adapter : ITestDiscoverer, ITestExecutor
{
    const string Id = "executor://shop";

    public void RunTests(IEnumerable<string> sources, IRunContext context, IFrameworkHandle handle)
    {
        foreach (var test in new[] { CartTests.IsEmptyAtFirst, CartTests.HasVat, CartTests.ChecksOut })
        {
            var name = $"Shop.CartTests.{test.Method.Name}";
            var result = new TestResult(new TestCase(name, new Uri(Id), sources.First()));
            result.Duration = TimeSpan.FromMilliseconds(3);
            try { test(); result.Outcome = TestOutcome.Passed; }
            catch (Exception error)
            {
                result.Outcome = TestOutcome.Failed;
                result.ErrorMessage = error.ToString();
                result.ErrorStackTrace = error.StackTrace;
            }
            handle.RecordResult(result);
        }
    }

    public void RunTests(IEnumerable<TestCase> tests, IRunContext context, IFrameworkHandle handle) { }
    public void DiscoverTests(IEnumerable<string> sources, IDiscoveryContext context, IMessageLogger logger, ITestCaseDiscoverySink sink) { }
    public void Cancel() { }
}
