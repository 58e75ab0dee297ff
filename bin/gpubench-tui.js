#!/usr/bin/env node
// Any Node must be able to read this file, so it is CommonJS in the syntax of 2009.
var needed = require("../package.json").engines.node.replace(">=", "");
var message =
  "gpubench-tui: It needs Node %s or later, and %s is Node %s. Use a newer Node, or the portable tarball, which brings its own.";

function rank(version) {
  var parts = version.split(".");
  return Number(parts[0]) * 1000 + Number(parts[1]);
}

if (rank(process.versions.node) >= rank(needed)) require("../dist/js/cli.js");
else {
  console.error(message, needed, process.execPath, process.versions.node);
  process.exit(2);
}
