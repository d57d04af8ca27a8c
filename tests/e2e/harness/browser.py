"""Headless Chromium, driven as a user would: by what the page says."""

import os
from contextlib import suppress
from pathlib import Path

from harness.processes import missing_peer, peer
from harness.waiting import wait_for

try:
    from selenium import webdriver
    from selenium.common import exceptions
    from selenium.webdriver.chrome.service import Service
    from selenium.webdriver.common.keys import Keys
except ImportError:
    webdriver = None

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1280,900",
]


class Browser:
    def __init__(self, profile: Path):
        if not webdriver:
            missing_peer("Python lacks selenium")
        options = webdriver.ChromeOptions()
        options.binary_location = peer("chromium")
        for flag in [*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        self.driver = webdriver.Chrome(service=Service(peer("chromedriver")), options=options)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.driver.quit()

    def open(self, url: str):
        self.driver.get(url)

    def run(self, script: str, *arguments):
        return self.driver.execute_script(script, *arguments)

    def texts(self, selector: str) -> list[str]:
        return self.run("return [...document.querySelectorAll(arguments[0])].map(e => e.innerText)", selector)

    def attribute(self, selector: str, name: str) -> str | None:
        return self.run(
            "return document.querySelector(arguments[0])?.getAttribute(arguments[1])", selector, name
        )

    def shows(self, text: str, selector="body"):
        wait_for(
            lambda: any(text in shown for shown in self.texts(selector)),
            lambda: f"{selector} to show {text!r}; the page has {self.texts('body')}",
        )

    def click(self, name: str):
        """A button or a link, by its label or the start of its text."""
        named = f"@aria-label='{name}' or starts-with(normalize-space(), '{name}')"
        self._use(f"(//button | //a)[{named}][not(@disabled)]", lambda element: element.click())

    def fill(self, label: str, text: str, index=0):
        """The control with that label: the first, unless `index` says otherwise."""

        def enter(element):
            if element.tag_name == "select":
                element.find_element("xpath", f"option[.='{text}']").click()
            else:
                self.run("arguments[0].focus(); arguments[0].select()", element)
                self.driver.execute_cdp_cmd("Input.insertText", {"text": text})  # as if pasted

        self._use(self._control(label, index), enter)

    def tick(self, label: str, index=0):
        self._use(self._control(label, index), lambda element: element.click())

    def problem_at(self, label: str, index=0) -> str:
        """What describes the control, once it is marked as invalid."""
        note = f"//*[@id={self._control(label, index)}[@aria-invalid='true']/@aria-describedby]"
        return self._use(note, lambda element: element.text)

    def press(self, *keys: str):
        """Each is text, or the name of a key such as ENTER."""
        webdriver.ActionChains(self.driver).send_keys(*(getattr(Keys, key, key) for key in keys)).perform()

    def resize(self, width: int, height: int):
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def complaints(self) -> list[str]:
        """Since the last call: exceptions and breaches of the content policy, but not failed requests."""
        return [entry["message"] for entry in self.driver.get_log("browser") if entry["source"] != "network"]

    @staticmethod
    def _control(label: str, index: int) -> str:
        labelled = f'@aria-label="{label}" or @id=//label[normalize-space(text())="{label}"]/@for'
        return f"((//input | //select | //textarea)[{labelled}])[{index + 1}]"

    def _use(self, xpath: str, action):
        def attempt():
            with suppress(
                exceptions.NoSuchElementException,
                exceptions.StaleElementReferenceException,
                exceptions.ElementClickInterceptedException,
                exceptions.ElementNotInteractableException,
            ):
                return [action(self.driver.find_element("xpath", xpath))]
            return None

        return wait_for(attempt, lambda: f"{xpath}; the page has {self.texts('body')}")[0]
