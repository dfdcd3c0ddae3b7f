// Ajv is some ninety files, which take three times as long to load as one. The build bundles them here.
module.exports = {
  "2020-12": () => require("ajv/dist/2020.js"),
  "2019-09": () => require("ajv/dist/2019.js"),
  "draft-07": () => require("ajv"),
  "draft-04": () => require("ajv-draft-04"),
};
