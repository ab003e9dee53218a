"""Finds what is wrong with the page that is open."""

from axe_playwright_python.sync_playwright import Axe

PHONE, LAPTOP, MONITOR = (390, 844), (1366, 657), (1920, 1080)
EVERY_RULE = {}
COLOUR_RULES = {"runOnly": ["color-contrast", "link-in-text-block"]}
# What a narrow screen can break: it hides texts, and makes boxes scroll.
LAYOUT_RULES = {"runOnly": ["button-name", "link-name", "scrollable-region-focusable"]}
# axe-core is slow, so each of its rules runs where its answer can differ. A new size or scheme
# costs a layout, so each step changes only one.
SCREENS = {
    MONITOR: {"dark": None, "light": None},
    PHONE: {"light": None, "dark": LAYOUT_RULES},
    LAPTOP: {"dark": COLOUR_RULES, "light": EVERY_RULE},
}

# As a context's init script, it is sent and compiled once, and not for each page.
AXE = f"window.startAxe = () => {{ {Axe().axe_script}\n}}; undefined"

# Only the rules that can be serious run, and their report is sifted in the page.
SERIOUS = """async (options) => {
  if (!window.axe) startAxe();
  const mild = axe._audit.rules.filter(({impact}) => impact === "minor" || impact === "moderate");
  const rules = Object.fromEntries(mild.map(({id}) => [id, {enabled: false}]));
  const brief = {resultTypes: ["violations"], selectors: false, preload: false, iframes: false};
  return (await axe.run({...options, ...brief, rules})).violations.map(({id, nodes}) =>
    `${id} at ${nodes.slice(0, 3).map(({html}) => html.slice(0, 100)).join("; ")}`);
}"""

# A chart takes a moment to follow a new size.
SIDEWAYS = """async () => {
  const root = document.documentElement, fits = () => root.scrollWidth <= root.clientWidth;
  for (let n = 0; n < 20 && !fits(); n++) await new Promise((done) => setTimeout(done, 50));
  if (fits()) return [];
  const cause = [...document.querySelectorAll("body *")].findLast((each) =>
    !each.closest(".table *") && each.getBoundingClientRect().right > root.clientWidth);
  return [`scrolls sideways at ${cause?.outerHTML.slice(0, 100)}`];
}"""

# A control is anything that HTML, a role or the pointer's shape says can be pressed. Tab must
# reach it, or the control that it is part of or holds. Arrow keys move within a composite widget.
# The map's points are left out: they zoom, or are shortcuts to images that links also lead to.
UNREACHABLE = """() => {
  const CONTROLS = "a[href], button, input, select, textarea, summary, [role=button], [role=link]";
  const COMPOSITES = "[role=listbox], [role=grid], [role=toolbar], [role=menu], [role=tablist]";
  const isShown = (each) => each.checkVisibility({visibilityProperty: true});
  const takesTab = (each) => each && each.tabIndex >= 0 && isShown(each);
  const holdsOne = (each) => [...each?.querySelectorAll("*") ?? []].some(takesTab);
  return [...document.querySelectorAll("body *")]
    .filter((each) => isShown(each) && !each.closest(":disabled, [inert], .js-plotly-plot"))
    .filter((each) => each.matches(CONTROLS) || getComputedStyle(each).cursor === "pointer"
      && getComputedStyle(each.parentElement).cursor !== "pointer")
    .filter((each) => ![each, each.control].some(takesTab) && !holdsOne(each))
    .filter((each) => !holdsOne(each.closest(COMPOSITES)))
    .slice(0, 3).map((each) => `the keyboard cannot reach ${each.outerHTML.slice(0, 100)}`);
}"""


def serious_findings(page, rules):
    _provide_axe(page)
    return page.evaluate(SERIOUS, rules)


def faults_on_every_screen(page, where):
    _provide_axe(page)
    found = {}
    for (width, height), schemes in SCREENS.items():
        page.set_viewport_size({"width": width, "height": height})
        for turn, (scheme, rules) in enumerate(schemes.items()):
            page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
            checks = [SIDEWAYS, UNREACHABLE] if turn else [SIDEWAYS]
            checks += [] if rules is None else [SERIOUS]
            calls = ", ".join(f"...await ({each})(rules)" for each in checks)
            for fault in page.evaluate(f"async (rules) => [{calls}]", rules):
                found.setdefault(fault, f"{where} ({width}, {scheme}): {fault}")
    return list(found.values())


def _provide_axe(page):
    if not page.evaluate("'startAxe' in window"):
        page.evaluate(AXE)
