"""The dashboard in Chromium, behind a real Mosquitto."""

import re

from playwright.sync_api import expect

from tests.support.browser import expect_accessible, open_page
from tests.support.dashboard import (
    INFO,
    DashboardProcess,
    alarm,
    fault_event,
    frozen,
    state,
    write_config,
)
from tests.support.mosquitto import Mosquitto, Subscriber

MARKUP = "<img src=x onerror=alert(1)>"


def expect_nothing_live(page):
    expect(page.locator("#lost")).to_be_visible()
    expect(page).to_have_title(re.compile("Not live"))
    assert not re.search(r"No gas detected|Working|About \d|\d V", page.inner_text("main"))


def test_the_overview_puts_the_worst_first(page, dashboard, states, subscriber):
    page.goto(dashboard.address)
    expect(page.locator("#fleet-air")).to_contain_text("No gas detected")
    subscriber.publish("gaswatch/shed/availability", "offline", retain=True)
    expect(page.locator("#fleet-air")).to_contain_text("Air not known at shed")
    expect(page.locator("#fleet-health")).to_contain_text("Offline: shed")
    states.update(attic=state(1200, "warning"), workshop=state(2500, "alarm"))
    expect(page.locator(".row > b")).to_have_text(["workshop", "attic", "shed", "lab"])
    expect(page.locator("#fleet-air strong")).to_have_text("Methane alarm · Methane warning")
    page.get_by_role("link", name="lab").click()
    expect(page.locator("#air")).to_contain_text("No gas detected")
    expect(page).to_have_title("🔴 Methane alarm at workshop, Methane warning at attic · gaswatch")


def test_every_alarm_is_named_with_what_to_do_and_the_worst_first(
    page, dashboard, states, subscriber
):
    subscriber.publish("gaswatch/shed/alarm/lpg", alarm("critical"), retain=True)
    subscriber.publish("gaswatch/lab/alarm/co", alarm("alarm", "limit (EN 50291)"), retain=True)
    states["lab"] = state(5000, alarms={"ch4": "critical", "co": "alarm"}, co_exposure=1)
    states["attic"] = state(status="degraded", faults=["mq7:lost"], hushed=True, hush_left_s=250)
    page.goto(dashboard.address)
    expect(page.locator("#fleet-air strong")).to_have_text(
        "Critical methane alarm · Critical LPG alarm when last heard · Carbon monoxide alarm"
    )
    expect(page.locator("#fleet-air .lead")).to_contain_text(
        [
            "Critical methane alarm at lab. Leave now.",
            "alarm when last heard at shed. Leave now.",
            "Carbon monoxide alarm at lab. Get everyone into fresh air",
        ]
    )
    expect(page.locator("#fleet-health")).to_contain_text("No MQ-7 sensor")
    expect(page.locator(".row", has_text="attic")).to_contain_text("Hushed, 4 min 10 s left")
    expect_accessible(page)
    words = page.inner_text("body")
    page.get_by_role("link", name="lab: Critical methane alarm and carbon monoxide alarm").click()
    expect(page.locator("#air")).to_contain_text("limit (EN 50291)")
    expect(page.locator("[data-gas=co]")).to_contain_text("left over from earlier carbon monoxide")
    expect(page.locator("#reasons")).to_have_text(re.compile("cannot be hushed.*test is refused"))
    expect_accessible(page)
    assert not re.search(r"ch4|mq\d|en50291", words + page.inner_text("body"))


def test_what_is_not_proven_is_said_and_is_no_fault(page, dashboard, states):
    states["lab"] = state(proof={"ch4": "none", "co": "zeroed"})
    page.goto(dashboard.address)
    expect(page.locator("#fleet-health")).to_contain_text("Never tested with gas: lab.")
    page.get_by_role("link", name="lab").click()
    health = page.locator("#health")
    expect(health).to_contain_text("Nobody has confirmed clean air yet")
    expect(health).to_contain_text(
        "Carbon monoxide: clean air stored, but never tested with gas. Only"
    )
    expect(health).to_have_attribute("data-tone", "clear")
    expect(page).to_have_title("lab · gaswatch")
    states["lab"] = state(proof={"ch4": "tested", "co": "overdue"})
    expect(page.locator("#about p")).to_contain_text(["Tested with gas", "Gas test overdue"])


def test_a_zoomed_page_keeps_its_alarms_its_focus_and_its_place(browser, dashboard, states):
    states.update({f"room {number}": state() for number in range(20)})
    with open_page(browser, viewport={"width": 640, "height": 330}) as page:
        page.goto(dashboard.address)
        (row := page.locator(".row", has_text="room 15")).focus()
        states.update({f"room {number}": state(2500, "alarm") for number in range(12, 18)})
        expect(page.locator(".row[data-tone=alarm]")).to_have_count(6)
        expect(row).to_be_focused()
        expect(page.locator("#alarm-strip a").first).to_be_in_viewport(ratio=1)
        strips = page.locator("#strips").bounding_box()
        assert strips["height"] < 330 / 5
        for _ in range(3):
            page.keyboard.press("Shift+Tab")
            assert page.locator(":focus").bounding_box()["y"] >= strips["height"]
        (row := page.locator(".row", has_text="room 9")).focus()
        top = page.evaluate("scrollY")
        page.keyboard.press("Enter")
        expect(page.locator("#name")).to_be_in_viewport()
        page.go_back()
        expect(row).to_be_focused()
        assert page.evaluate("scrollY") == top > 330
        page.fill("#filter", "cellar")
        expect(page.locator("#no-match")).to_have_text("No detector has “cellar” in its name.")


def test_the_focus_outlives_an_alarm_and_a_detector(page, dashboard, states, subscriber):
    states.update(attic=state(1200, "warning"), cellar=state(1200, "warning"))
    subscriber.publish("gaswatch/shed/availability", "online", retain=True)
    page.goto(dashboard.address)
    (cellar := page.locator("#alarm-strip a", has_text="cellar")).focus()
    states["lab"] = state(2500, "alarm")
    expect(page.locator("#alarm-strip a").first).to_contain_text("lab")
    expect(cellar).to_be_focused()
    page.locator(".row", has_text="shed").focus()
    subscriber.publish("gaswatch/shed/availability", b"", retain=True)
    expect(page.locator("#overview-title")).to_be_focused()
    cellar.focus()
    states.update(dict.fromkeys(states, state()))
    expect(page.locator("#overview-title")).to_be_focused()


def test_a_broken_config_is_shown_and_its_broker_is_used_once_it_is_mended(page, tmp_path, broker):
    (folder := tmp_path / "configs").mkdir()
    (folder / "attic.yaml").write_text("name: [")
    (folder / "cellar.yaml").write_text("{name: cellar, mqtt: {username: a, password_file: gone}}")
    write_config(folder, broker.port)
    with Mosquitto(tmp_path / "configs") as other, DashboardProcess(folder) as dashboard:
        page.goto(dashboard.address)
        expect(page.locator("#problems")).to_contain_text("attic.yaml")
        expect(page.locator(".row > b")).to_have_text(["cellar", "lab"])
        with Subscriber(other.port) as publisher:
            publisher.publish("gaswatch/attic/alarm/ch4", alarm("alarm"), retain=True)
        mended = f"{{name: attic, state_dir: state, mqtt: {{host: 127.0.0.1, port: {other.port}}}}}"
        (folder / "attic.yaml").write_text(mended)
        expect(page.locator("#alarm-strip")).to_contain_text("attic: Methane alarm")
        expect(page.locator("#problems")).to_be_hidden()


def test_a_button_that_would_be_refused_is_disabled_with_the_reason(page, dashboard, states):
    def co_alarm(ppm, **changes):
        return state(ppm={"ch4": 0, "co": ppm}, alarms={"ch4": "clear", "co": "alarm"}, **changes)

    page.goto(dashboard.page_of("lab"))
    for reason, its_state in {
        "critical alarm cannot be hushed": state(5000, "critical"),
        "200 ppm or less": co_alarm(201),
        "only once": co_alarm(200, co_hush_used=True),
        "without readings": state(status="fault", faults=["board:silent"]),
    }.items():
        states["lab"] = its_state
        expect(page.locator("#reasons")).to_contain_text(reason)
        expect(page.locator("#hush")).to_be_disabled()
        expect(page.locator("#test")).to_be_disabled()
    states["lab"] = co_alarm(200)
    expect(page.locator("#hush")).to_be_enabled()


def test_a_visitor_who_may_only_look_is_told_so(browser, dashboard, states):
    states["lab"] = state(2500, "alarm")
    with open_page(browser, extra_http_headers={"X-Forwarded-For": "someone"}) as page:
        page.goto(dashboard.page_of("lab", calibrate="replace"))
        expect(page.locator("#air")).to_contain_text("Methane alarm")
        expect(page.locator("#reasons")).to_contain_text("You can look, but not use the buttons")
        for button in "#hush", "#test", "#guide-store":
            expect(page.locator(button)).to_be_disabled()


def test_the_main_view_is_for_a_tenant(page, dashboard, states, subscriber):
    subscriber.publish("gaswatch/lab/info", INFO, retain=True)
    unbounded = {"ppm_range": {"ch4": (0, 1e6), "co": (0, 1e6)}, "proof": {"co": "none"}}
    states["lab"] = state(gas="co", ppm={"ch4": 0, "co": 350}, **unbounded)
    page.goto(dashboard.address)
    expect(page.locator("#fleet-air")).to_have_attribute("data-tone", "warning")
    words = page.inner_text("body")
    page.click("#alarm-strip a")
    expect(page.locator("#air")).to_contain_text("the warning comes once it has lasted")
    expect(page.locator("[data-gas=co] .reading")).to_have_text("roughly 400 ppmNot calibrated")
    expect(page.locator("#test")).to_have_text("Test the buzzer")
    expect(page.locator("#history-note")).to_contain_text("no history")
    words += page.inner_text("body")
    assert not re.search(r"gate|response|span|daemon|broker|MQTT|\bCO\b|1,000,000", words)
    assert words.count("parts per million") == 1
    page.get_by_text("Technical details").last.click()
    expect(page.locator("#sensors")).to_be_visible()
    expect_accessible(page)


def test_a_refusal_leaves_with_its_cause(page, dashboard, states, subscriber):
    states["shed"] = state(2500, "alarm")
    page.goto(dashboard.page_of("shed"))
    page.click("#hush")
    refusal = {"ok": False, "message": "leave, and air the room."}
    subscriber.publish("gaswatch/shed/response", subscriber.wait_for("shed/command") | refusal)
    expect(page.locator("#reply")).to_have_text("Not done. Leave, and air the room.")
    states["shed"] = state()
    expect(page.locator("#air")).to_have_attribute("data-tone", "clear")
    assert not page.inner_text("#reply")


def test_a_command_acts_once_and_its_reply_tells_the_truth(page, dashboard, states, subscriber):
    states["shed"] = state(2500, "alarm")
    page.goto(dashboard.page_of("shed"))
    page.dblclick("#hush")
    command = subscriber.wait_for("shed/command")
    page.goto(dashboard.page_of("lab"))
    with page.expect_response("**/api/command"):
        subscriber.publish("gaswatch/shed/response", command | {"ok": True, "message": "hushed"})
    expect(page.locator("#reasons")).to_have_text("Nothing is sounding.")
    expect(page.locator("#reply")).to_be_empty()
    assert len(subscriber.payloads("command")) == 1
    page.click("#test")
    expect(page.locator("#reply")).to_contain_text("not known. The detector did not answer")
    expect(page.locator("#test")).to_be_focused()
    page.route("**/api/command", lambda route: route.fulfill(status=401))
    page.click("#test")
    expect(page.locator("#reply")).to_contain_text("You are signed out")


def test_figures_claim_no_more_than_is_known_and_none_stalls_the_charts(page, dashboard, states):
    states["lab"] = state(1200, "warning", ppm={"ch4": 1200, "co": None})
    page.goto(dashboard.page_of("lab"))
    methane, co = page.locator("[data-gas=ch4]"), page.locator("[data-gas=co]")
    expect(methane.locator(".amount")).to_have_text("about 1,200 ppm")
    expect(methane).to_contain_text("Probably 600 to 2,400 ppm")
    expect(page.locator("#gas-notes")).to_contain_text("estimated from the makers' data")
    expect(co.locator(".reading")).to_have_text("Not known")
    averages = {"co_twa_ppm": 30, "co_stel_ppm": 4, "co_watched": 0.5}
    states["lab"] = state(900, "alarm", alarm_basis={"ch4": "held"}, **averages)
    expect(page.locator("#air")).to_contain_text("does not yet prove that the gas has gone")
    expect(co).to_contain_text("at least 30 ppm over 8 hours, of which 50 % was watched")
    states["lab"] = state(10_000, "critical", over_range=True, over_range_gases=["ch4"])
    expect(methane.locator(".amount")).to_have_text("more than 10,000 ppm")

    sensor = {"volts": -1e308, "response": 1.7e308, "gate": 1e308, "fault": None}
    sensors = {"mq4_1": sensor, "mq7_1": sensor}
    states["lab"] = state(ppm={"ch4": 1.7e308, "co": -1e308}, sensors=sensors, co_exposure=1e308)
    expect(page.locator("#pairing")).to_have_attribute("aria-label", "1 live pairs")
    states["lab"] = state(2500, "alarm")
    expect(page.locator("#air")).to_contain_text("Methane alarm")


def test_a_dashboard_that_hangs_or_stops_is_unmistakable(page, dashboard, states):
    states["lab"] = state(2500, "alarm")
    page.goto(dashboard.page_of("lab"))
    expect(page.locator("[data-gas=ch4]")).to_contain_text("2,500")
    with frozen(dashboard.process):
        expect_nothing_live(page)
        expect(page.locator("#air")).to_contain_text("Methane alarm when last heard")
        expect(page.locator("#hush")).to_be_disabled()
    states["lab"] = state()
    page.get_by_role("link", name="All detectors").click()
    expect(page.locator("#fleet-air")).to_contain_text("No gas detected")
    assert dashboard.stop() == 0
    expect_nothing_live(page)


def test_a_lost_broker_is_unmistakable_and_found_again(page, dashboard, states, broker):
    page.goto(dashboard.address)
    expect(page.locator("#fleet-air")).to_contain_text("No gas detected")
    with frozen(broker.process):
        expect(page.locator("#lost-cause")).to_contain_text("does not answer")
        expect(page.locator("#fleet-health")).to_contain_text("The detectors cannot be reached")
    expect(page.locator("#fleet-air")).to_contain_text("No gas detected")
    broker.stop()
    expect_nothing_live(page)
    expect(page.locator("#lost")).to_contain_text("No connection to the detectors")
    broker.start()
    states["lab"] = state(300)
    expect(page.locator("#fleet-air")).to_contain_text("Methane detected")
    expect(page.locator("#lost")).to_be_hidden()


def test_text_from_the_broker_stays_text_and_fits_a_phone(browser, dashboard, states, subscriber):
    name = MARKUP + "W" * 60
    sensors = {MARKUP: {"volts": 1, "response": 1, "gate": 1, "fault": MARKUP}}
    ppm = {MARKUP: 5, "constructor": 0}
    states[name] = state(level="alarm", gas=MARKUP, ppm=ppm, faults=[MARKUP], sensors=sensors)
    subscriber.publish(f"gaswatch/{name}/alarm/ch4", alarm("alarm", MARKUP), retain=True)
    subscriber.publish(f"gaswatch/{name}/info", INFO, retain=True)
    with open_page(browser, viewport={"width": 360, "height": 700}) as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(dashboard.address)
        expect(page.locator("#rows")).to_contain_text(name)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.locator("#rows").get_by_role("link", name=name).click()
        subscriber.publish(f"gaswatch/{name}/event", fault_event(1, MARKUP))
        for part in ("#name", "#air", "#health", "#gases", "#sensors", "#events"):
            expect(page.locator(part)).to_contain_text(MARKUP)
        assert page.locator("main img, #strips img").count() == 0
        assert page.locator(".brand").bounding_box()["height"] < 30
        for scheme in "light", "dark":
            page.emulate_media(color_scheme=scheme)
            expect_accessible(page)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert all(url.startswith(dashboard.address) for url in requests)


def test_a_remote_detector_gets_a_zero_but_no_span_or_history(page, dashboard, states, subscriber):
    states["shed"] = state()
    page.goto(dashboard.page_of("shed"))
    expect(page.locator("#history-note")).to_contain_text("own machine")
    expect(page.locator("#demo")).to_be_hidden()
    page.click("#calibrate")
    page.click("#guide-store")
    command = subscriber.wait_for("shed/command")
    assert command["action"] == "calibrate"
    refusal = {"id": command["id"], "ok": False, "message": "gas is detected."}
    subscriber.publish("gaswatch/other/response", refusal | {"ok": True})
    subscriber.publish("gaswatch/shed/response", refusal)
    expect(page.locator("#guide-reply")).to_have_text("Not done. Gas is detected.")
    page.get_by_role("button", name="Span", exact=True).click()
    expect(page.locator("#guide-store")).to_be_disabled()
    expect(page.locator("#guide-checks")).to_contain_text("needs local access")
    span = {"name": "shed", "action": "span", "gas": "ch4", "ppm": 1000}
    response = page.request.post(f"{dashboard.address}api/command", data=span)
    assert "local access" in response.json()["message"]
    assert len(subscriber.payloads("command")) == 1


def test_a_session_survives_a_restart_but_not_a_new_password_or_sign_out(page, tmp_path, broker):
    (password_file := tmp_path / "password").write_text("the first password\n")
    config = write_config(tmp_path, broker.port)
    with DashboardProcess(config, "--password-file", password_file) as dashboard:
        page.goto(dashboard.page_of("lab"))
        expect_accessible(page)
        page.fill("[name=password]", "the first password")
        page.keyboard.press("Enter")
        expect(page.locator("#name")).to_have_text("lab")
        for _ in range(2):
            expect(page.locator("#connection")).to_have_text("Connected")
            dashboard.stop()
            expect(page.locator("#lost")).to_be_visible()
            dashboard.start()
            password_file.write_text("the second password\n")
        page.fill("[name=password]", "the first password")
        page.keyboard.press("Enter")
        expect(page.get_by_text("That is not the password")).to_be_visible()
        expect(page.locator("[name=password]")).to_be_focused()
        page.wait_for_timeout(1000)  # Sign-in is closed for that long.
        page.keyboard.type("the second password\n")
        expect(page.locator("#name")).to_have_text("lab")
        cookies = page.context.cookies()
        page.click("#sign-out")
        expect(page).to_have_title("Signed out · gaswatch")
        page.context.add_cookies(cookies)
        assert page.request.post(f"{dashboard.address}api/stay").status == 401


def test_more_retained_messages_than_mosquitto_queues_all_arrive(page, tmp_path):
    with Mosquitto(tmp_path, "allow_anonymous true\nmax_queued_messages 100") as broker:
        with Subscriber(broker.port, "nothing") as publisher:
            for number in range(150):
                publisher.publish(f"gaswatch/d{number}/availability", "offline", retain=True)
            publisher.publish("gaswatch/d149/alarm/co", alarm("alarm"), retain=True)
        with DashboardProcess(write_config(tmp_path, broker.port)) as dashboard:
            page.goto(dashboard.address)
            expect(page.locator(".row")).to_have_count(151)
            page.fill("#filter", "LAB")
            expect(page.locator(".row:visible > b")).to_have_text(["d149", "lab"])


def test_a_board_with_other_gases_says_what_it_watches_and_what_is_unproven(
    page, dashboard, states
):
    board = {
        "ppm": {"lpg": 0, "co": None},
        "ppm_range": {"lpg": (0, 151_000), "co": None},
        "alarms": {"lpg": "clear"},
        "unwatched": ["co"],
        "proof": {"lpg": "none", "co": "none"},
    }
    states["lab"] = state(**board)
    page.goto(dashboard.address)
    expect(page.locator("#fleet-air strong")).to_have_text("No LPG detected")
    expect(page.locator(".remarks")).to_have_text(
        "Does not watch carbon monoxide · Never tested with gas"
    )
    expect(page.locator("#fleet-health")).to_contain_text("choose Calibrate")
    assert "not known" not in page.inner_text("#overview").lower()
    page.click(".row")
    expect(page.locator("[data-gas] h2")).to_have_text(["LPG"])
    expect(page.locator("[data-gas=lpg]")).to_contain_text("then Response check")
    expect(page.locator("#health strong")).to_have_text("Working")
    assert "151,000" not in page.inner_text("main")
    expect_accessible(page)
    states["lab"] = state(gas="vapour", **board)
    expect(page.locator("#air strong")).to_have_text("Alcohol or solvent vapour detected")
