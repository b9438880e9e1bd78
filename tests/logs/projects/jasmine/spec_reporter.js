const { SpecReporter } = require("jasmine-spec-reporter");

jasmine.getEnv().clearReporters();
jasmine.getEnv().addReporter(new SpecReporter({ summary: { displayStacktrace: "raw" } }));
