import numpy as np
import polars as pl
import pytest


@pytest.fixture
def visit(browser, tmp_path):
    """Open a report, offline and unfolded, and fail if it loads anything or logs any complaint."""
    context, requests, complaints = browser.new_context(offline=True), [], []

    def visit(html, width=1100):
        path = tmp_path / "report.html"
        path.write_text(html, "utf-8")
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(path.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        return page

    yield visit
    context.close()
    assert set(requests) <= {(tmp_path / "report.html").as_uri()}
    assert complaints == []


@pytest.fixture(scope="session")
def patients():
    """Size decides the diagnosis and the cost. Patient 7 has both wrongly recorded."""
    rng = np.random.default_rng(0)
    is_large = np.arange(80) % 2 == 1
    size = (rng.uniform(1, 3, 80) + 5 * is_large).round(2)
    table = pl.DataFrame(
        {
            "病历编号": [f"B{i:03}" for i in range(80)],
            "肿瘤大小（厘米）": size,
            "年龄": pl.Series(rng.integers(30, 80, 80)).scatter([2, 3], None),
            "部位": rng.choice(["肺", "肝", "胃"], 80),
            "医院": ["第一医院"] * 80,
        }
    )
    diagnosis = pl.Series("诊断", np.where(is_large, "恶性", "良性")).scatter(7, "良性")
    cost = pl.Series("费用", (size * 9000 + rng.normal(0, 900, 80)).round()).scatter(7, 700.0)
    return table, diagnosis, cost
