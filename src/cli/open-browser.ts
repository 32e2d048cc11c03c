/** A bundle of its own, since the package finds its files by a URL. */
export { default as openBrowser } from "open";
