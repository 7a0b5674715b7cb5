// Remakes the pictures of the docs: a trace's page, and the timeline that its lock-contention
// finding leads to. scripts/screenshots runs this.
import path from "node:path";

import { followIntoPerfetto, startBrowser } from "./browser.js";
import { startView } from "./support.js";

// Perfetto gives no sign that it has drawn its tracks.
const DRAWING_MS = 8000;

const [trace, folder] = process.argv.slice(2);
const browser = await startBrowser();
const view = await startView(trace, "--perfetto", browser.perfettoUrl);
try {
    const { page } = await browser.visit(view.address, { deviceScaleFactor: 1.5 });
    await page.screenshot({ path: path.join(folder, "page.png") });
    const finding = page.locator("article", { hasText: "lock-contention" }).first();
    const button = finding.getByRole("button", { name: "Open in Perfetto" });
    const tab = await followIntoPerfetto(page, () => button.click());
    await tab.waitForTimeout(DRAWING_MS);
    const top = await tab.locator(".track-group-panel").first().boundingBox();
    const last = await tab.locator(".track-shell", { hasText: "(stream" }).last().boundingBox();
    const clip = { x: 0, y: top.y, width: top.width, height: last.y + last.height - top.y };
    await tab.screenshot({ path: path.join(folder, "timeline.png"), clip });
} finally {
    await browser.stop();
    await view.stop();
}
