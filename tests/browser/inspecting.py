"""Finds what is wrong with the page that is open."""

from axe_playwright_python.sync_playwright import Axe

PHONE, LAPTOP, MONITOR = (390, 844), (1366, 657), (1920, 1080)
EVERY_RULE = {}
COLOUR_RULES = {"runOnly": ["color-contrast", "link-in-text-block"]}
# What a narrow screen can break: it hides texts, and makes boxes scroll.
LAYOUT_RULES = {"runOnly": ["button-name", "link-name", "scrollable-region-focusable"]}
# axe-core is slow, so each of its rules runs where its answer can differ.
SCREENS = [
    (MONITOR, "light", None),
    (MONITOR, "dark", None),
    (PHONE, "dark", LAYOUT_RULES),
    (PHONE, "light", None),
    (LAPTOP, "light", EVERY_RULE),
    (LAPTOP, "dark", COLOUR_RULES),
]

# Sifted in the page: handing over axe's whole report would be most of the test's time.
SERIOUS = """async (rules) => (await axe.run({...rules, resultTypes: ["violations"]})).violations
  .filter(({impact}) => impact === "serious" || impact === "critical")
  .map(({id, nodes}) => `${id} at ${nodes.slice(0, 3).map(({target}) => target).join("; ")}`)"""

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
# Points on charts are left out: they zoom, or are shortcuts to images that links also lead to.
UNREACHABLE = """() => {
  const CONTROLS = "a[href], button, input, select, textarea, summary, [role=button], [role=link]";
  const COMPOSITES = "[role=listbox], [role=grid], [role=toolbar], [role=menu], [role=tablist]";
  const CHARTS = ".js-plotly-plot, .plot .readings";
  const isShown = (each) => each.checkVisibility({visibilityProperty: true});
  const takesTab = (each) => each && each.tabIndex >= 0 && isShown(each);
  const holdsOne = (each) => [...each?.querySelectorAll("*") ?? []].some(takesTab);
  return [...document.querySelectorAll("body *")]
    .filter((each) => isShown(each) && !each.closest(`:disabled, [inert], ${CHARTS}`))
    .filter((each) => each.matches(CONTROLS) || getComputedStyle(each).cursor === "pointer"
      && getComputedStyle(each.parentElement).cursor !== "pointer")
    .filter((each) => ![each, each.control].some(takesTab) && !holdsOne(each))
    .filter((each) => !holdsOne(each.closest(COMPOSITES)))
    .slice(0, 3).map((each) => `the keyboard cannot reach ${each.outerHTML.slice(0, 100)}`);
}"""


def serious_findings(page, rules):
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    return page.evaluate(SERIOUS, rules)


def faults_on_every_screen(page, where):
    found = {}
    for (width, height), scheme, rules in SCREENS:
        page.set_viewport_size({"width": width, "height": height})
        page.emulate_media(color_scheme=scheme)
        here = page.evaluate(f"async () => [...await ({SIDEWAYS})(), ...({UNREACHABLE})()]")
        for fault in here if rules is None else here + serious_findings(page, rules):
            found.setdefault(fault, f"{where} ({width}, {scheme}): {fault}")
    return list(found.values())
