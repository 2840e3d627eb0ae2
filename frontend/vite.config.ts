import { defineConfig } from "vite";

const tares: string = process.env.TARES_URL ?? "http://127.0.0.1:8787";

export default defineConfig({
  // The content security policy allows no inlined font, and older targets would rewrite `light-dark()`.
  build: {
    assetsInlineLimit: 0,
    cssTarget: ["chrome123", "firefox135", "safari18.4"],
    // React's "use client" means nothing in a static app.
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
  server: { host: "127.0.0.1", proxy: { "^/(api|ingest|read|stats|suspects)(/|$)": tares } },
});
