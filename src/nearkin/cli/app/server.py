"""The page's addresses, and the checks that keep other sites and other users away from them."""

import io
import logging
import mimetypes
import secrets
import socket
import threading
import webbrowser
from argparse import Namespace
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote, urlsplit

import waitress
from flask import Flask, Response, abort, redirect, request, send_file
from werkzeug.wrappers import Response as AnyResponse

from nearkin import __version__
from nearkin.cli import terminal
from nearkin.cli.app.commands import FITTING, PREDICTING, READING, only_reading, options_in
from nearkin.cli.app.steps import MOST_COLUMNS
from nearkin.cli.app.workspace import Workspace
from nearkin.explain import without_row_name
from nearkin.files import Upload
from nearkin.language import tr
from nearkin.pages import templates
from nearkin.text import show

_LOOPBACK = "127.0.0.1"
#: A file is held in memory. The command line, which reads one in pieces, has no such limit.
_MOST_BYTES = 1 << 30
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'unsafe-inline'; img-src data:; form-action 'self'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def run(args: Namespace) -> None:
    workspace, token, first_token = Workspace(), secrets.token_hex(24), secrets.token_hex(24)
    start = args.file and Upload(show(Path(args.file).name), Path(args.file).read_bytes())
    try:
        listener = socket.create_server((_LOOPBACK, args.port))
    except OSError:
        raise ValueError(
            tr("Port {port} is in use, or not allowed. Leave out --port.", port=args.port)
        ) from None
    logging.getLogger("waitress").setLevel(logging.ERROR)
    app = _make_app(workspace, token, first_token)
    server = waitress.create_server(app, sockets=[listener], max_request_body_size=2 * _MOST_BYTES)
    address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/?token="
    with closing(listener):
        print(address + token, flush=True)
        terminal.status(
            tr(
                "The page is at that address. Leave this window open while you work; Ctrl-C stops "
                "the app."
            )
        )
        if start:
            workspace.open(start)
        if not args.no_browser:  # a browser that runs in the terminal would block this thread
            threading.Thread(
                target=webbrowser.open, args=(address + first_token,), daemon=True
            ).start()
        server.run()  # until Ctrl-C or a signal
    workspace.stop()


def _guard(app: Flask, token: str, first_token: str) -> None:
    """Other users can see the browser's arguments, so the token that it gets works only once."""
    unused = {first_token}

    @app.before_request
    def check() -> AnyResponse | None:
        is_local = urlsplit(request.host_url).hostname in (_LOOPBACK, "localhost")
        is_own = request.origin in (None, request.host_url.rstrip("/"))
        is_own &= request.headers.get("Sec-Fetch-Site", "none") in ("none", "same-origin")
        given = request.args.get("token", "")
        if is_local and is_own and secrets.compare_digest(given.encode(), token.encode()):
            return None
        if is_local and is_own and given in unused:
            unused.clear()
            return redirect(f"/?token={token}")
        advice = tr("Paste the whole address that nearkin app printed into the address bar.")
        return Response(advice, 403, mimetype="text/plain")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response


def _make_app(workspace: Workspace, token: str, first_token: str) -> Flask:
    app, lock = Flask(__name__), threading.Lock()
    app.config.update(MAX_FORM_MEMORY_SIZE=None, MAX_FORM_PARTS=None)
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise
    _guard(app, token, first_token)

    @app.get("/")
    def page() -> str:
        template = templates("nearkin.cli.app", "nearkin.report").get_template("app.html")
        return template.render(
            job=workspace.job,  # before the outcomes, which are complete once there is no job
            **{name: value for name, value in vars(workspace).items() if name[0] != "_"},
            latest_table=workspace.latest_table,
            fit_command=workspace.fit_command,
            query=f"?token={token}",
            most_bytes=_MOST_BYTES,
            most_columns=MOST_COLUMNS,
            only_reading=only_reading,
            as_html=without_row_name,
            version=__version__,
        )

    @app.post("/<action>")
    def act(action: str) -> AnyResponse:
        with lock:
            _act(workspace, action)
        return redirect(f"/?token={token}", 303)

    @app.get("/files/<name>")
    def download(name: str) -> Response:
        if (file := _file(workspace, name)) is None:
            abort(404)
        is_shown = name == "report" and "open" in request.args
        return send_file(io.BytesIO(file.content), None, not is_shown, file.name)

    return app


def _act(workspace: Workspace, action: str) -> None:
    form, file = request.form, request.files.get("file")
    upload = Upload(show(file.filename, 120), file.read()) if file and file.filename else None
    match action:
        case "open" if upload:
            workspace.open(upload)
        case "sample":
            workspace.open_sample()
        case "read":
            workspace.read_again(options_in(form, READING))
        case "choose":
            workspace.choose(options_in(form, FITTING))
            if "fit" in form:
                workspace.start_fit()
        case "stop":
            workspace.stop()
        case "ask" if workspace.in_use:
            workspace.in_use.ask({unquote(name): value for name, value in form.items()})
        case "why" if workspace.in_use:
            workspace.in_use.ask_about(form["row"])
        case "predict":
            options = options_in(form, PREDICTING if upload else PREDICTING + READING)
            workspace.start_prediction(upload, options, ".csv" if form.get("as") else ".xlsx")
        case _:
            abort(404)


def _file(workspace: Workspace, name: str) -> Upload | None:
    table, in_use = workspace.table, workspace.in_use
    match name:
        case "table" if table:
            return table.command.data
        case "new":
            return workspace.new_rows
        case "model" if in_use:
            return in_use.model.upload
        case "report" if in_use and in_use.fit:
            return in_use.fit.report
        case "row" if in_use:
            return in_use.answer.command.data
        case "reasons" if in_use and (found := in_use.answer.explanation):
            return Upload(tr("reasons.html"), found.to_html().encode())
        case "predictions" if in_use and in_use.prediction:
            return in_use.prediction.file
    return None
