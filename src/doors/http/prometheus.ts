// The build bundles this file, so that users do not install prom-client and its 4 MB of dependencies.
export { Counter, Gauge, Histogram, Registry } from "prom-client";
