--- Coroutines, so that a command can await the server or the user without blocking Neovim.

local M = {}

local function resume_thread(thread, ...)
  local ok, err = coroutine.resume(thread, ...)
  if not ok then
    local message = type(err) == 'table' and err.message or debug.traceback(thread, err)
    vim.notify('stet: ' .. message, vim.log.levels.ERROR)
  end
end

---@param body fun()
function M.run_task(body)
  resume_thread(coroutine.create(body))
end

--- Return the values that `start_operation` passes to its callback.
---@param start_operation fun(callback: function)
function M.await(start_operation)
  local thread = coroutine.running()
  start_operation(vim.schedule_wrap(function(...)
    resume_thread(thread, ...)
  end))
  return coroutine.yield()
end

--- Abort the task, and show `message` without a traceback.
---@param message string
function M.abort_task(message)
  error({ message = message })
end

return M
