"""What axe-core finds wrong with a page, in both themes."""


def serious_faults(page, axe):
    page.evaluate(axe)
    faults = []
    for theme in ("light", "dark"):
        page.emulate_media(color_scheme=theme)
        for rule in page.evaluate("axe.run({ resultTypes: ['violations'] })")["violations"]:
            if rule["impact"] in ("serious", "critical"):
                faults += [(theme, rule["id"], node["html"]) for node in rule["nodes"]]
    return faults
