import { defineConfig } from "vite";

export default defineConfig({
  build: {
    reportCompressedSize: false,
    chunkSizeWarningLimit: 800,
    rollupOptions: {
      onwarn(warning, warn) {
        // Libraries mark modules with "use client", which matters only to server rendering.
        if (warning.code !== "MODULE_LEVEL_DIRECTIVE") warn(warning);
      },
    },
  },
  server: { proxy: { "/api": process.env.REDOUBT_URL ?? "http://127.0.0.1:8080" } },
});
