"""The requests and notifications that the server answers."""

import asyncio
from urllib.parse import unquote

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from pitlint.config import Options
from pitlint.lsp.document import SOURCE, Document
from pitlint.version import __version__

_PAUSE_SECONDS = 0.15


def make_server(options: Options) -> LanguageServer:
    server = LanguageServer("pitlint", __version__, text_document_sync_kind=types.TextDocumentSyncKind.Full)
    waiting: dict[str, asyncio.TimerHandle] = {}

    def document(uri: str) -> Document:
        return Document(server.workspace.get_text_document(uri), options)

    def publish(uri: str) -> None:
        opened = server.workspace.text_documents.get(unquote(uri))
        found, version = (document(uri).diagnostics(), opened.version) if opened else ([], None)
        server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, found, version))

    def publish_after_pause(uri: str) -> None:
        if uri in waiting:
            waiting[uri].cancel()
        waiting[uri] = asyncio.get_running_loop().call_later(_PAUSE_SECONDS, publish, uri)

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def opened(params: types.DidOpenTextDocumentParams) -> None:
        publish(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def changed(params: types.DidChangeTextDocumentParams) -> None:
        publish_after_pause(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def saved(params: types.DidSaveTextDocumentParams) -> None:
        # Any open document may read the table that this one defines.
        for other in server.workspace.text_documents.values():
            publish_after_pause(other.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: types.DidCloseTextDocumentParams) -> None:
        publish(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_HOVER)
    def hover(params: types.HoverParams) -> types.Hover | None:
        return document(params.text_document.uri).hover(params.position)

    # A fix changes a query's results, so it is never offered as a fix-on-save.
    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions([types.CodeActionKind.QuickFix]))
    def code_actions(params: types.CodeActionParams) -> list[types.CodeAction]:
        ours = [diagnostic for diagnostic in params.context.diagnostics if diagnostic.source == SOURCE]
        action = document(params.text_document.uri).fix(ours) if ours else None
        return [action] if action else []

    return server
