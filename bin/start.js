// Apart from the version check, since the oldest Nodes cannot parse this line.
import("../dist/js/cli.js");
