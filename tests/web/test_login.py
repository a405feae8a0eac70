def test_pairing(phone):
    assert phone.get("/api/session").json["device"]["name"] == "phone"
