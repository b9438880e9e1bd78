#!/usr/bin/env bash
# Record the Go, Rust, JVM and C++ fixtures from the real runners.
#
#   record_compiled.sh go|cargo|maven|gradle|ant|cmake
#
# Needs, from Debian 12: golang-go gotestsum golang-github-stretchr-testify-dev
# golang-github-onsi-ginkgo-dev golang-gomega-dev rustc maven libsurefire-java
# libmaven-compiler-plugin-java libmaven-resources-plugin-java junit4 junit5 testng gradle ant
# ant-optional cmake libgmock-dev catch2. Current go, cargo, cargo-nextest and gradle come first
# on PATH; Debian's, in /usr/bin, give the older formats. Fixtures named written-* and pasted-*
# are not recordings: they follow the shape of other versions, and of text in issues.
set -u
projects=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset RUST_BACKTRACE

enter() {
    cp -r "$projects/$1" "$scratch/shop" && cd "$scratch/shop" || exit
}

record() {
    local fixture=$projects/../fixtures/$1.log
    shift
    mkdir -p "$(dirname "$fixture")"
    find . -name warm -delete
    "$@" 2>&1 | sed -e "s#$scratch#/home/runner/work/shop#g" -e "s#$HOME#/home/runner#g" \
        -e "s#${goroot:-/usr/local/go}#/usr/local/go#g" >"$fixture"
}

case $1 in
go)
    enter go
    goroot=$(go env GOROOT)
    old=(env GO111MODULE=off GOPATH=/usr/share/gocode /usr/bin/go)
    record go/plain go test ./cart
    record go/verbose go test -v ./cart
    record go/json go test -json ./cart ./broken ./panics
    record go/panic go test ./panics
    record go/goroutine-panic go test ./worker
    record go/timeout go test -timeout 1s ./hangs
    record go/timeout-1.19 "${old[@]}" test -timeout 1s ./hangs
    record go/race env CGO_ENABLED=1 CC=gcc go test -race ./race
    record go/build go test ./broken
    record go/exit go test ./exits
    record go/testify "${old[@]}" test -tags libraries ./asserts
    record go/gotestsum gotestsum --format testname ./cart ./broken
    record go/gotestsum-rerun gotestsum --rerun-fails=2 --packages ./flaky
    record ginkgo/v1 "${old[@]}" test -tags libraries ./specs -ginkgo.noColor
    ;;
cargo)
    enter cargo
    record cargo/test cargo test --lib
    record cargo/backtrace env RUST_BACKTRACE=1 cargo test --lib finds_first
    record cargo/nocapture cargo test --lib -- --nocapture --test-threads 1
    record cargo/doctest cargo test --doc
    record cargo/abort cargo test --test till aborts -- --test-threads 1
    record cargo/build cargo test --lib --features broken
    /usr/bin/rustc --edition 2021 --test src/lib.rs -o old
    record cargo/test-1.63 ./old
    record nextest/run cargo nextest run --no-fail-fast --test till
    record nextest/no-capture cargo nextest run --no-capture never_works
    record nextest/retries cargo nextest run --no-fail-fast --retries 1 warms_up never_works
    ;;
maven)
    enter jvm
    cp -rL /usr/share/maven-repo "$scratch/repository"
    mvn=(mvn -B -o "-Dmaven.repo.local=$scratch/repository" test)
    record maven/junit4 "${mvn[@]}" -Dtest=CartTest
    record maven/rerun "${mvn[@]}" -Dtest=CartTest -Dsurefire.rerunFailingTestsCount=1
    record maven/summary-only "${mvn[@]}" -Dtest=CartTest -Dsurefire.printSummary=false
    record maven/junit5 "${mvn[@]}" -Dtest='TillTest*' -Dprovider=surefire-junit-platform
    record maven/testng "${mvn[@]}" -Dtest=StockTest -Dprovider=surefire-testng
    record maven/crash "${mvn[@]}" -Dtest=ExitTest
    record maven/build "${mvn[@]}" -Dsources=src/broken/java
    ;;
gradle)
    enter jvm
    options=(--offline --no-daemon --console plain -g "$scratch/home" test)
    record gradle/short gradle "${options[@]}" --tests '*CartTest'
    record gradle/full gradle "${options[@]}" --tests '*CartTest' -Pfull
    record gradle/junit5 gradle "${options[@]}" -Pjupiter
    record gradle/testng gradle "${options[@]}" -Ptestng
    record gradle/crash gradle "${options[@]}" --tests '*ExitTest'
    record gradle/build gradle "${options[@]}" -Pbroken
    record gradle/short-4.4 /usr/bin/gradle "${options[@]}" --tests '*CartTest'
    ;;
ant)
    enter jvm
    record ant/plain ant junit
    record ant/brief ant junit -Dformat=brief
    record ant/summary-only ant junit -Dfile=true
    record ant/build ant compile -Dsources=src/broken/java
    record ant/launcher ant launcher
    record ant/testng ant testng
    record junit_console/failures ant console
    record junit_console/junit4 ant text
    ;;
cmake)
    enter cmake
    cmake -B build >/dev/null && cmake --build build >/dev/null && cd build || exit
    record gtest/run ./cart_test --gtest_filter='-Crash.*'
    record gtest/brief ./cart_test --gtest_filter='-Crash.*' --gtest_brief=1
    record gtest/abort sh -c './cart_test --gtest_filter=Crash.*; exit'
    record ctest/quiet ctest
    record ctest/output ctest --output-on-failure
    record ctest/verbose ctest -V -R 'receipt|Cart'
    record ctest/repeat ctest --output-on-failure --repeat until-pass:2 -R 'receipt|warms_up'
    record catch2/run ./till_test
    ;;
esac
