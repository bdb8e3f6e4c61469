-- Edits unsaved buffers while their server is killed, and checks each answer.
-- Run as: nvim --headless --clean -l crashes.lua PLAN.json
local plan = vim.json.decode(table.concat(vim.fn.readfile(arg[1])))
local patience = 60000

local function load(name)
  local buffer = vim.fn.bufadd(name)
  vim.fn.bufload(buffer)
  return buffer
end
vim.o.swapfile = false
local library, main = load(plan.library), load(plan.main)
vim.api.nvim_set_current_buf(main) -- diagnostics are pulled only for what is shown

local exited = false
local client = vim.lsp.get_client_by_id(vim.lsp.start({
  cmd = plan.command,
  root_dir = vim.fn.getcwd(),
  on_exit = function() exited = true end,
}, { bufnr = main }))
if plan.edit_library then vim.lsp.buf_attach_client(library, client.id) end
assert(vim.wait(patience, function() return client.initialized end), 'no reply to initialize')

-- find returns the row and the byte column, from 0, where a text first occurs in a buffer.
local function find(buffer, text)
  for row, line in ipairs(vim.api.nvim_buf_get_lines(buffer, 0, -1, true)) do
    local column = line:find(text, 1, true)
    if column then return row - 1, column - 1 end
  end
end

local function position(buffer)
  local row, column = find(buffer, 'greet')
  local line = vim.api.nvim_buf_get_lines(buffer, row, row + 1, true)[1]
  return { line = row, character = vim.str_utfindex(line, client.offset_encoding, column) }
end

-- edit moves the call, and the declaration if that is open.
local function edit()
  if plan.edit_library then vim.api.nvim_buf_set_lines(library, 0, 0, true, { '' }) end
  local row, column = find(main, '😀')
  vim.api.nvim_buf_set_text(main, row, column, row, column, { '😀é😀é😀' })
end

-- ask sends a request, and returns a function that waits for its answer and says what is wrong with it.
local function ask()
  local want, reply = { uri = vim.uri_from_bufnr(library), start = position(library) }, nil
  if plan.edit_library then require('vim.lsp._changetracking').flush(client, library) end
  client:request('textDocument/definition', { textDocument = { uri = vim.uri_from_bufnr(main) }, position = position(main) },
    function(err, result) reply = { err = err, result = result } end, main)
  return function()
    assert(vim.wait(patience, function() return reply ~= nil end, 1), 'no reply')
    local found = reply.result and reply.result[1] or {}
    local got = { uri = found.uri or found.targetUri, start = (found.range or found.targetSelectionRange or {}).start }
    if not vim.deep_equal(got, want) then return 'want ' .. vim.inspect(want) .. ', got ' .. vim.inspect(reply) end
  end
end

local function first_child(pid)
  for _, thread in ipairs(vim.fn.glob('/proc/' .. pid .. '/task/*/children', true, true)) do
    local child = (vim.fn.readfile(thread)[1] or ''):match('%d+')
    if child then return tonumber(child) end
  end
end

-- The line of descent is editor, proxy, keeper, server, worker.
local function kill()
  local server = first_child(first_child(first_child(vim.fn.getpid())))
  assert(vim.uv.kill(plan.worker and first_child(server) or server, 'sigkill'))
  return server
end

local function errors()
  return vim.diagnostic.get(main, { severity = vim.diagnostic.severity.ERROR })
end

-- A first start is the server's own affair: some give wrong answers while they load.
assert(vim.wait(patience, function() return ask()() == nil end, 100), 'the first server never gave a right answer')

for round = 1, plan.kills do
  local answer, old
  edit()
  if round % 2 == 0 then
    answer = ask()
    old = kill()
  else
    old = kill()
    edit()
    answer = ask()
  end
  local wrong = answer()
  assert(vim.wait(patience, function() return not vim.uv.fs_stat('/proc/' .. old) end, 1), 'the old server stays')
  -- A launcher's child can answer for a moment longer, so the next answer must come after the crash.
  local captures = vim.env.XDG_STATE_HOME .. '/procwit/crashes/*.pwcap'
  assert(vim.wait(patience, function() return #vim.fn.glob(captures, true, true) >= round end, 1), 'the kill was not noticed')
  wrong = wrong or ask()()
  assert(not wrong, 'round ' .. round .. ': ' .. (wrong or ''))
  if round == plan.kills - 2 then
    vim.api.nvim_buf_set_lines(main, -1, -1, true, { plan.mistake:format('mended') })
    assert(vim.wait(patience, function() return #errors() > 0 end), 'no diagnostic for the first mistake')
  elseif round == plan.kills - 1 then
    vim.api.nvim_buf_set_lines(main, -2, -1, true, { plan.mistake:format('missing') })
  end
end

assert(vim.wait(patience, function()
  local found = errors()
  return #found == 1 and found[1].message:find('missing') ~= nil and found[1].lnum == find(main, 'missing')
end), 'the final diagnostics are ' .. vim.inspect(errors()))
assert(not exited and vim.bo[main].modified, 'the client has ended, or the buffer was saved')
client:stop()
assert(vim.wait(patience, function() return exited end), 'the proxy did not exit')
