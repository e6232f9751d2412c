" The workload language of etforge.
if exists('b:current_syntax')
  finish
endif

syntax match etforgeCall /\<\h\w*\ze(/
syntax match etforgeField /\%(\.\)\@1<!\.\h\w*/

syntax keyword etforgeKeyword let if else for in fn return import param mesh async and or not
syntax keyword etforgeConstant true false none True False None
syntax match etforgeValue /\<\%(rank\|num_npus\|world\|dims\|takes_part\|device_memory\|searched_parameters\|probe_for\)\>\%(\s*=[^=]\)\@!/

" These are keywords only in their places, and may be variables elsewhere.
syntax match etforgeContextual /\<\%(break\|continue\)\>\ze\s*\%($\|[;}#]\)/
syntax match etforgeContextual /\<\%(while\)\>\ze\s*[^-+*\/%=. \t]/
syntax match etforgeContextual /\<\%(dim\|as\)\>\ze\s\+\%(\%(in\|and\|or\|not\|if\|for\)\>\)\@!\h/
syntax match etforgeContextual /\<\%(search\)\>\ze\s*["']/
syntax match etforgeContextual /\%(=\s*\)\@8<=\<\%(auto\)\>/

" Any word after a number is its unit, unless it is one of these keywords.
syntax match etforgeNumber /\<\d[0-9_]*\%(\.\d[0-9_]*\)\=\%([eE][-+]\=\d[0-9_]*\)\=/ nextgroup=etforgeUnit skipwhite
syntax match etforgeUnit /\%(\%(and\|or\|not\|in\|if\|else\|for\)\>\)\@!\%(\h\|\%u00b5\|\%u03bc\)\w*\%(\/[num]\=s\>\)\=/ contained

syntax region etforgeString start=/\z(["']\)/ end=/\z1/ end=/$/ contains=etforgeEscape,etforgeInterpolation
syntax region etforgeInterpolation matchgroup=etforgeBrace start=/{/ end=/}/ end=/$/ contained contains=@etforgeCode
syntax region etforgeNested start=/{/ end=/}/ end=/$/ contained contains=@etforgeCode
syntax match etforgeEscape /\\[nt\\"']\|{{\|}}/ contained
syntax cluster etforgeCode contains=etforgeCall,etforgeField,etforgeKeyword,etforgeConstant,etforgeValue,etforgeNumber,etforgeString,etforgeNested

syntax match etforgeComment /#.*/ contains=@Spell

highlight default link etforgeKeyword Keyword
highlight default link etforgeContextual Keyword
highlight default link etforgeConstant Constant
highlight default link etforgeValue Identifier
highlight default link etforgeCall Function
highlight default link etforgeNumber Number
highlight default link etforgeUnit Type
highlight default link etforgeString String
highlight default link etforgeEscape SpecialChar
highlight default link etforgeBrace Special
highlight default link etforgeComment Comment

let b:current_syntax = 'etforge'
