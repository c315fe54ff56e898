"""A page that is open in a browser on the same machine cannot steer the emulator."""

OWN_ROUTES = [
    ("POST", "/_emulator/agentcore/kill"),
    ("POST", "/_emulator/lambda/kill"),
    ("POST", "/_emulator/tokens"),
    ("PUT", "/_emulator/faults"),
    ("GET", "/_emulator/mail"),
    ("GET", "/_emulator/model-requests"),
]


def test_the_emulators_own_routes_refuse_every_page(emulator):
    pages = [
        {"Origin": "https://example.com"},
        {"Origin": "null"},
        {"Origin": emulator.url},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-origin"},
    ]
    answers = {
        emulator.http.request(method, path, headers=page).status_code
        for method, path in OWN_ROUTES
        for page in pages
    }
    assert answers == {403}
    assert emulator.http.get("/_emulator/mail", headers={"Sec-Fetch-Site": "none"}).is_success
    assert emulator.http.post("/_emulator/lambda/kill").is_success
