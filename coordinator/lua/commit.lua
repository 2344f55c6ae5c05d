-- Applies a turn's writes at once, if the turn is still ours, and gives it up. Returns whether more is waiting.
-- After the token, each argument is a command whose words are parted by tabs, which compact JSON never holds.
if redis.call('GET', key('turn')) ~= ARGV[3] then return false end

for at = 4, #ARGV do
  local line, words, from = ARGV[at] .. '\t', {}, 1
  while from <= #line do
    local tab = line:find('\t', from, true)
    words[#words + 1], from = line:sub(from, tab - 1), tab + 1
  end
  redis.call((unpack or table.unpack)(words))
end
redis.call('DEL', key('turn'))
return redis.call('EXISTS', key('inbox'), key('again'))
