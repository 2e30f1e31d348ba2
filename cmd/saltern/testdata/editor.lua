-- Drives Neovim with its own keys and commands, after the settings of docs/editors.md.
local function await(what, holds)
  assert(vim.wait(60000, holds, 10), 'it never came to ' .. what .. ': ' .. vim.inspect(vim.diagnostic.get()))
  io.stdout:write(what, '\n')
end

local function press(keys) vim.api.nvim_feedkeys(vim.keycode(keys), 'mx', false) end

local function name() return vim.fn.expand('%:.') end

local function lines() return table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, false), '\n') end

-- This stands in for the user at a menu.
local wanted
vim.ui.select = function(items, options, choose)
  for _, item in ipairs(items) do
    if options.format_item(item):find(wanted, 1, true) then return choose(item) end
  end
  error('the menu lacks ' .. wanted .. ': ' .. vim.inspect(items))
end

vim.cmd.edit('states/web/init.sls')
await('the server starts', function() return #vim.lsp.get_clients({ bufnr = 0, name = 'saltern' }) == 1 end)

press('/managed<CR>cwmanagd<Esc>')
await('the typo is marked', function()
  local d = vim.diagnostic.get(0)
  return #d == 1 and d[1].code == 'unknown-function' and vim.fn.getline(d[1].lnum + 1):sub(d[1].col + 1, d[1].end_col) == 'file.managd'
end)

wanted = "Change 'managd' to 'managed'"
press('gra')
await('its quick fix mends it', function() return lines():find('{file.managed:', 1, true) and #vim.diagnostic.get() == 0 end)

press('/grains.os<CR>K')
await('a hover shows the values', function()
  local window = vim.b.lsp_floating_preview
  local text = window and table.concat(vim.api.nvim_buf_get_lines(vim.api.nvim_win_get_buf(window), 0, -1, false), '\n') or ''
  return text:find("'Debian'\n# web1") and text:find("'Fedora'\n# web2")
end)

vim.cmd('SalternRender web2')
await('the file is shown as rendered', function()
  return lines():find('contents: Fedora', 1, true) and vim.bo.buftype == 'nofile' and vim.fn.filereadable(name()) == 0
end)

vim.cmd.buffer('states/web/init.sls')
press('/nginx-package<CR><C-]>')
await('the requisite leads to its target', function() return name() == 'states/web/install.sls' and vim.fn.getline('.') == 'nginx-package:' end)

press('grr')
await('the target leads back', function() return #vim.fn.getqflist() == 2 end)
