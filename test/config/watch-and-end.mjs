// Starts watching the config, and has nothing else to do.
import { loadConfig } from "../../dist/config/load.js";
import { watchConfig } from "../../dist/config/watch.js";

const options = { cwd: process.cwd() };
watchConfig(options, await loadConfig(options), () => {});
console.log("watching");
