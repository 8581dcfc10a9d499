"""Drives the console over the demo's data: as the administrator, then as a regional manager."""

import re
import sys
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

chromium, address, surat_revenue = sys.argv[1:]
base = address.split("#")[0]
MARKUP = "<img src=x onerror=alert(1)>"
WAIT = 60_000  # only keeps a broken test from hanging
faults = []


def new_page(browser):
    page = browser.new_context(locale="en-US").new_page()
    page.set_default_timeout(WAIT)
    page.on("pageerror", lambda error: faults.append(error.stack))
    # Chromium reports here whatever the content security policy blocks.
    page.on("console", lambda line: line.type == "error" and "status of 4" not in line.text and faults.append(line.text))
    page.on("request", lambda request: request.url.startswith((base, "blob:")) or faults.append(request.url))
    return page


def click(within, role, name):
    within.get_by_role(role, name=name, exact=True).click()


def confirm(page, label):
    click(page, "button", label)
    click(page.get_by_role("dialog"), "button", label)


def sees(page, text):
    expect(page.locator("main")).to_contain_text(text)


def pipelines(page):
    click(page, "link", "finguard")
    page.get_by_title("finguard.silver.transactions", exact=True).click()
    sees(page, "valid_merchant_id")
    click(page.get_by_role("region"), "link", "SQL")
    expect(page.locator(".marked")).to_contain_text("STREAMING TABLE silver.transactions")
    click(page, "link", "Quarantine")
    sees(page, "quarantined_at")
    click(page, "button", "Start streaming")
    expect(page.locator("h1")).to_contain_text("streaming")
    page.get_by_role("button", name="Pause").press("Enter")
    expect(page.get_by_role("button", name="Resume")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Pause")).to_be_focused()
    click(page, "button", "Stop")
    expect(page.locator("h1")).to_contain_text("stopped")

    page.goto(base + "#/pipelines/customers_silver?tab=runs")
    confirm(page, "Full refresh")
    expect(page.get_by_role("row").filter(has_text="Full refresh")).to_contain_text("completed")
    click(page, "link", "Schedule")
    page.get_by_label("Cron expression").fill("0 3 1 1 *")
    click(page, "button", "Save")
    sees(page, "Next run")


def failures_and_markup_stay_text(page):
    page.goto(base + "#/pipelines/notes")
    click(page, "button", "Run")
    expect(page.get_by_role("alert").first).to_contain_text("expectation plain")
    expect(page.locator(".wrong").first).to_contain_text("MATERIALIZED VIEW checked")
    click(page, "link", "Events")
    expect(page.get_by_role("table")).to_contain_text("expectation plain")
    click(page, "link", "Deliveries")
    expect(page.get_by_role("table")).to_contain_text(MARKUP)
    confirm(page, "Discard")
    sees(page, "Everything has been sent")
    page.goto(base + "#/catalog/notes.main.notes?tab=sample")
    sees(page, MARKUP)
    sees(page, "<b>bold</b>")


def dashboards(page):
    for title, tiles, charts in ("Fraud Monitoring", 14, 10), ("City Performance", 8, 3), ("Weather", 9, 4):
        click(page, "link", "Dashboards")
        page.locator(".cards").get_by_text(title, exact=True).click()
        expect(page.locator(".tile")).to_have_count(tiles)
        expect(page.get_by_role("alert")).to_have_count(0)
        expect(page.locator("canvas")).to_have_count(charts)
    page.get_by_role("combobox").select_option("São Paulo")
    expect(page.locator(".figure").first).to_have_text("60")

    with page.expect_request("**/dashboards/*"):
        pass  # it refreshes by itself
    page.evaluate("Object.defineProperty(document, 'hidden', {value: true, configurable: true})")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.wait_for_timeout(2500)
    assert len(requests) <= 1, f"a hidden tab polls: {requests}"
    with page.expect_request("**/dashboards/*"):
        page.evaluate("delete document.hidden; document.dispatchEvent(new Event('visibilitychange'))")


def sql(page):
    click(page, "link", "SQL")
    editor = page.get_by_role("textbox", name="SQL statement")
    editor.fill("FROM weather.gold.gold_data SELECT ")
    editor.press_sequentially("reading_c")
    expect(page.get_by_role("option").first).to_contain_text("reading_count")
    editor.press("ControlOrMeta+a")
    editor.press("Backspace")  # typing over a selection, Chromium tries an inline style of its own
    editor.fill("SELECT '=1+1' AS formula, 9007199254740993 AS big")
    editor.press("ControlOrMeta+Enter")
    expect(page.get_by_role("table")).to_contain_text("9007199254740993")
    click(page, "button", "bar")
    expect(page.locator("canvas")).to_be_visible()
    with page.expect_download() as download:
        click(page, "button", "Download CSV")
    saved = Path(download.value.path()).read_text("utf-8-sig")
    assert saved == '"formula","big"\n"\'=1+1",9007199254740993\n', saved


def appoint_manager(page):
    click(page, "link", "People")
    page.get_by_label("Name").fill("manager")
    click(page, "button", "Add user")
    token = page.get_by_label("Copy this token").input_value()
    click(page, "button", "Done")
    click(page, "link", "Groups")
    page.get_by_label("Group, new or existing").fill("office")
    page.get_by_label("Member", exact=True).fill("manager")
    click(page, "button", "Add")
    expect(page.get_by_role("row").filter(has_text="office")).to_contain_text("manager")
    page.get_by_label("Group, new or existing").fill("office")
    page.get_by_label("Member", exact=True).fill("admin")
    click(page, "button", "Add")
    page.get_by_label("Remove admin from office").press("Enter")
    expect(page.get_by_label("Remove admin from office")).to_have_count(0)
    expect(page.get_by_label("Remove manager from office")).not_to_be_focused()  # or a second Enter would remove them too
    click(page, "link", "Catalog")
    page.get_by_label("Search").fill("surat")
    click(page, "link", "gold.fact_trips_surat")
    click(page, "link", "Lineage")
    sees(page, "read_files")
    click(page, "link", "Permissions")
    page.get_by_label("Group or user").fill("office")
    click(page, "button", "Grant")
    sees(page, "is granted to office")
    click(page, "link", "Audit")
    sees(page, "GRANT")
    click(page, "link", "Mail")
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("card ending in")
    return token


def manager(page, token):
    page.goto(address)
    sees(page, "has been used")
    responses = []
    page.on("requestfinished", lambda request: "/api/" in request.url and responses.append(request.response()))
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("City Performance")
    expect(page.get_by_role("navigation", name="Pages").get_by_role("link")).to_have_text(["Dashboards", "Catalog", "SQL", "Ask"])
    expect(page.get_by_role("combobox").first.locator("option")).to_have_text(["Surat"])
    sees(page, f"{int(surat_revenue):,}")
    assert page.evaluate("document.cookie") == ""
    with page.expect_response(lambda response: "vadodara" in (response.request.post_data or "")):
        page.goto(page.url + "?city=vadodara")
    sees(page, f"{int(surat_revenue):,}")
    click(page, "link", "Catalog")
    expect(page.locator("tbody tr")).to_have_count(1)
    click(page, "link", "gold.fact_trips_surat")
    click(page, "link", "Lineage")
    sees(page, "No lineage")
    click(page, "link", "Ask")
    page.get_by_label("Question").fill("Which city is mine?")
    click(page, "button", "Ask")
    expect(page.get_by_role("cell")).to_have_text("Surat")

    # Signing in loads the page anew, which drops the bodies from before.
    bodies = [response.text() for response in responses if not response.url.endswith(("/session", "/codes"))]
    assert len(bodies) >= 5, bodies
    for body in bodies:
        assert not re.search(r"vadodara|jaipur|finguard|weather|goodcabs|silver|bronze", body, re.I), body
    click(page, "button", "Sign out")
    expect(page.get_by_label("Token")).to_be_visible()


with sync_playwright() as playwright:
    expect.set_options(timeout=WAIT)
    quiet = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"
    browser = playwright.chromium.launch(executable_path=chromium, args=quiet.split())
    admin = new_page(browser)
    admin.goto(address)
    for path in pipelines, failures_and_markup_stay_text, dashboards, sql:
        path(admin)
    token = appoint_manager(admin)
    admin.close()
    manager(new_page(browser), token)
    assert not faults, faults
